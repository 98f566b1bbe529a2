"""Reading back what is on a pair of axes."""

import numpy as np


def curve(ax, index=0):
    """The x and y of one of the lines that are not guides."""
    return [line for line in ax.lines if not line.get_gid()][index].get_xydata().T


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()] if ax.get_legend() else []


def outline(band):
    """A shaded band's x, lower edge and upper edge."""
    x, y = band.get_paths()[0].vertices.T
    return np.array([[at, y[x == at].min(), y[x == at].max()] for at in np.unique(x)]).T


def everything(ax):
    """Every coordinate that is drawn, as one flat array."""
    paths = [artist.get_path() for artist in (*ax.lines, *ax.patches)]
    paths += [path for collection in ax.collections for path in collection.get_paths()]
    return np.concatenate([path.vertices.ravel() for path in paths])
