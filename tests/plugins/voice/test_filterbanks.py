import kaldi_native_fbank as kaldi
import numpy as np
import pytest

from biomux.sdk import Audio
from biomux_plugins.voice.filterbanks import BINS, RATE, filterbanks


@pytest.mark.parametrize("length", [0, 79, 80, 239, 240, 401, 16_037])
@pytest.mark.parametrize("level", [0, 1e-4, 0.3])
def test_filterbanks_agree_with_kaldi(length, level):
    samples = np.random.default_rng(length).normal(level / 3, level, length).astype(np.float32)
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, False
    options.mel_opts.num_bins, options.mel_opts.high_freq = BINS, -400
    oracle = kaldi.OnlineFbank(options)
    oracle.accept_waveform(RATE, samples.tolist())
    oracle.input_finished()
    expected = np.reshape([oracle.get_frame(at) for at in range(oracle.num_frames_ready)], (-1, BINS))
    np.testing.assert_allclose(filterbanks(Audio(samples, RATE)), expected, atol=5e-3)
