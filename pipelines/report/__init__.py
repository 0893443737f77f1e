"""Plots, and the HTML report that is made of them."""
