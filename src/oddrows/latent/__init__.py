"""The GPLVM, the classifier in its latent space, and novelty."""
