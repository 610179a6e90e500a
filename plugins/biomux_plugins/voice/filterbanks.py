"""Audio at any rate to the log mel energies that CAM++ was trained on."""

import kaldi_native_fbank as knf
import numpy as np
import soxr

from biomux.sdk import Array, Audio

RATE = 16_000
BINS = 80
FRAMES_A_SECOND = 100


def filterbanks(audio: Audio) -> Array:
    """Frames x bins."""
    samples = audio.samples if audio.rate == RATE else soxr.resample(audio.samples, audio.rate, RATE)
    options = knf.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.snip_edges = False
    options.mel_opts.num_bins = BINS
    options.mel_opts.high_freq = -400
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(RATE, samples.tolist())
    bank.input_finished()
    frames = [bank.get_frame(index) for index in range(bank.num_frames_ready)]
    return np.array(frames, np.float32).reshape(-1, BINS)
