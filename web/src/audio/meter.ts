const FLOOR_DB = -55;
const CEILING_DB = -12;

/** Taps `source`, and gives a function that reads its loudness from 0 to 1. */
export function meter(source: AudioNode): () => number {
  const analyser = new AnalyserNode(source.context, { fftSize: 1024 });
  const samples = new Float32Array(analyser.fftSize);
  source.connect(analyser);
  return () => {
    analyser.getFloatTimeDomainData(samples);
    const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
    return Math.max(0, Math.min(1, (10 * Math.log10(power) - FLOOR_DB) / (CEILING_DB - FLOOR_DB)));
  };
}
