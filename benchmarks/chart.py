"""Draws the chart in docs/performance.md from saved results."""

import matplotlib.pyplot as plt


def draw(results, path):
    """One bar for each job: the time of its first peer, the usual idiom, over ours."""
    speedups = [next(iter(r["peers"].values())) / r["ours"] for r in results]
    labels = [f"{r['job']}  (vs {next(iter(r['peers']))})" for r in results]
    figure, axes = plt.subplots(figsize=(9, 0.38 * len(results) + 1), layout="constrained")
    axes.bar_label(axes.barh(labels, speedups, color="#3b6ea5"), fmt=" %.1f×")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set(xlabel="times faster than the usual idiom", xlim=(0, max(speedups) * 1.1))
    axes.set_title("18 million rows, local[2]")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
