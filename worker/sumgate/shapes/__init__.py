"""The forms that a summary can take. Only a shape knows how its answers are laid out."""
