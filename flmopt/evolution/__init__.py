"""The search: two spaces of models, and the genetic algorithm that explores them."""
