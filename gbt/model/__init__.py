"""What training makes: trees, their ensemble, and the predictor."""
