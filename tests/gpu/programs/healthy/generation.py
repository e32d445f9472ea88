"""Generation, which rules tokens out by giving them a score of -Inf."""

import torch
import transformers
from torch_steps import DECODER, DEVICE, VOCABULARY, assert_finite, padded_text


def _generate(model, **options):
    model.to(DEVICE).eval()
    result = model.generate(
        **padded_text(on_left=not model.config.is_encoder_decoder),
        max_new_tokens=6,
        output_logits=True,
        output_scores=True,
        return_dict_in_generate=True,
        **options,
    )
    assert_finite(*result.logits)
    assert result.sequences.max().item() < VOCABULARY
    return result


def sampling_top_k_top_p():
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**DECODER))
    _generate(model, do_sample=True, top_k=20, top_p=0.9, temperature=0.7, repetition_penalty=1.2)


def sampling_f16_min_p():
    model = transformers.Qwen3ForCausalLM(transformers.Qwen3Config(**DECODER, head_dim=16))
    _generate(model.to(torch.float16), do_sample=True, min_p=0.6, min_new_tokens=4)


def beam_search():
    config = transformers.BartConfig(
        vocab_size=VOCABULARY,
        d_model=64,
        encoder_layers=1,
        decoder_layers=1,
        encoder_attention_heads=4,
        decoder_attention_heads=4,
        encoder_ffn_dim=128,
        decoder_ffn_dim=128,
    )
    model = transformers.BartForConditionalGeneration(config)
    result = _generate(model, num_beams=3, no_repeat_ngram_size=2, min_new_tokens=3)
    assert_finite(result.sequences_scores)
