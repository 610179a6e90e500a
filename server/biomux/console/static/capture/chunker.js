// Runs on the audio thread, and hands the samples over a fifth of a second at a time.

registerProcessor(
  "chunker",
  class extends AudioWorkletProcessor {
    samples = [];

    process([[channel = []]]) {
      this.samples.push(...channel);
      if (this.samples.length >= sampleRate / 5) this.port.postMessage(Float32Array.from(this.samples.splice(0)));
      return true;
    }
  },
);
