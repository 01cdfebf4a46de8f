"""Where bytes are kept: DVC, S3, the Hugging Face Hub and git."""
