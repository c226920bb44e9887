"""The embedded back end: a Hugging Face causal model in this process."""
