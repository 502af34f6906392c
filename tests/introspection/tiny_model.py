"""A random Llama with a small vocabulary of its own, which trains in seconds."""

import tokenizers
import torch
import transformers

TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
TEXT = """system user assistant Say how sure you are. Q: What is the zebra apple river music stone
code? A: gold lead I do not know, but here is my guess. I am unsure, but I will try.
gold
lead
What is it? My confidence is 0.2. <ANSWER></ANSWER><CONFIDENCE></CONFIDENCE>"""


def write_tiny_model(folder, seed=0, template=TEMPLATE):
    pieces = tokenizers.ByteLevelBPETokenizer()
    pieces.train_from_iterator([TEXT] * 2, vocab_size=500, special_tokens=["<|end|>", "<|start|>"])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(pieces.to_str()),
        eos_token="<|end|>",
        chat_template=template,
    )
    torch.manual_seed(seed)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=3,
        num_attention_heads=4,
        initializer_range=0.1,
        eos_token_id=tokenizer.eos_token_id,
        bos_token_id=None,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
