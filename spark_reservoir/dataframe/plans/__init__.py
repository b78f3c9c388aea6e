"""The steps of a plan. Each gives the rows that sorting every key would, or else nothing."""
