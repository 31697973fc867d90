"""What a chapter shows: computed prose, tables, plots and films."""

from wmlib.figures.film import player
from wmlib.figures.page import Html, fold, say, table
from wmlib.figures.plots import figure, pictures, show
from wmlib.figures.style import colour, label
