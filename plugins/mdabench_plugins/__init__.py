"""The built-in models, samplers and protocols. They use only the public names of mdabench."""
