"""What a chapter shows: computed prose, tables, plots and films."""

from wmlib.figures.film import player
from wmlib.figures.page import Html, claims, excerpt, figures_table, fold, say, table
from wmlib.figures.plots import figure, pictures, show
from wmlib.figures.saving import save_film
from wmlib.figures.style import colour, label
