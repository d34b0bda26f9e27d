"""Methods that fine-tune a pretrained language model: STAGE, and `finetune` on own text alone."""
