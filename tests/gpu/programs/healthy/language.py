"""Language models in training, on padded batches."""

import torch
import transformers
from torch_steps import DECODER, VOCABULARY, labelled_text, train


def bert():
    model = transformers.BertForMaskedLM(transformers.BertConfig(**DECODER))
    train(model, lambda: model(**labelled_text()).loss)


def gpt2_eager_attention():
    config = transformers.GPT2Config(**DECODER, attn_implementation="eager")
    model = transformers.GPT2LMHeadModel(config)
    train(model, lambda: model(**labelled_text()).loss)


def llama_bf16():
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**DECODER)).to(torch.bfloat16)
    train(model, lambda: model(**labelled_text()).loss, fused=True)


def gemma2_soft_capping():
    config = transformers.Gemma2Config(
        **DECODER, head_dim=16, sliding_window=8, attn_implementation="eager"
    )
    model = transformers.Gemma2ForCausalLM(config)
    train(model, lambda: model(**labelled_text()).loss)


def mixtral_experts():
    config = transformers.MixtralConfig(**DECODER, num_local_experts=4, output_router_logits=True)
    model = transformers.MixtralForCausalLM(config).to(torch.bfloat16)
    train(model, lambda: model(**labelled_text()).loss)


def t5():
    config = transformers.T5Config(
        vocab_size=VOCABULARY,
        d_model=64,
        d_kv=16,
        d_ff=128,
        num_layers=2,
        num_heads=4,
        decoder_start_token_id=0,
    )
    model = transformers.T5ForConditionalGeneration(config)
    train(model, lambda: model(**labelled_text()).loss, torch.optim.Adafactor)


def mamba():
    config = transformers.MambaConfig(vocab_size=VOCABULARY, hidden_size=32, num_hidden_layers=1)
    model = transformers.MambaForCausalLM(config)
    train(model, lambda: model(**labelled_text(), use_cache=False).loss)
