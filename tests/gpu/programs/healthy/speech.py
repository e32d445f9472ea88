"""Models and features of sound."""

import torch
from torch_steps import DEVICE, VOCABULARY, assert_finite, integers, normal, train


def whisper():
    import transformers

    config = transformers.WhisperConfig(
        vocab_size=VOCABULARY,
        num_mel_bins=16,
        d_model=64,
        encoder_layers=1,
        decoder_layers=1,
        encoder_attention_heads=4,
        decoder_attention_heads=4,
        encoder_ffn_dim=128,
        decoder_ffn_dim=128,
        max_source_positions=32,
        pad_token_id=0,
        bos_token_id=1,
        eos_token_id=2,
        decoder_start_token_id=1,
    )
    model = transformers.WhisperForConditionalGeneration(config)
    train(model, lambda: model(normal(2, 16, 64), labels=integers(3, VOCABULARY, 2, 12)).loss)


def wav2vec2_ctc():
    import transformers

    config = transformers.Wav2Vec2Config(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        conv_dim=(16, 16),
        conv_stride=(5, 4),
        conv_kernel=(10, 4),
        num_conv_pos_embeddings=16,
        num_conv_pos_embedding_groups=2,
        mask_time_prob=0.0,
        layerdrop=0.0,
    )
    model = transformers.Wav2Vec2ForCTC(config)
    labels = integers(1, config.vocab_size, 2, 10)
    labels[1, 6:] = -100
    train(model, lambda: model(normal(2, 1600), labels=labels).loss)


def audio_features():
    from torchaudio import transforms

    sound = normal(2, 8000)
    sound[1, 4000:] = 0
    features = torch.nn.Sequential(
        transforms.Resample(8000, 16000),
        transforms.MelSpectrogram(n_mels=32),
        transforms.AmplitudeToDB(top_db=80),
    ).to(DEVICE)
    cepstrum = transforms.MFCC(n_mfcc=13, melkwargs={"n_mels": 32}).to(DEVICE)
    spectrum = transforms.Spectrogram().to(DEVICE)(sound)
    rebuilt = transforms.GriffinLim(n_iter=2).to(DEVICE)(spectrum)
    assert_finite(features(sound), cepstrum(sound), rebuilt)


def spectral_loss():
    """Silence has a magnitude of 0, at which the gradients of abs and angle are masked."""
    model = torch.nn.Conv1d(1, 1, 9, padding=4, bias=False)
    window = torch.hann_window(128, device=DEVICE)

    def loss():
        sound = normal(2, 1, 2048)
        sound[1, :, 1024:] = 0
        spectrum = torch.stft(model(sound)[:, 0], 128, window=window, return_complex=True)
        return spectrum.abs().log1p().mean() + spectrum.angle().cos().mean()

    train(model, loss)
