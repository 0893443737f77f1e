"""The estimators, each a short adapter from a formulation to a solver."""
