"""The one round loop, and the recipes that say what each round's trees are fitted to."""
