import { digest } from "../bytes.js";

export async function readAudio() {
  const rate = 44100;
  const context = new OfflineAudioContext(1, 1024, rate);
  const tone = new OscillatorNode(context, { type: "sawtooth", frequency: 7321 });
  tone.connect(new DynamicsCompressorNode(context, { threshold: -42, attack: 0 })).connect(context.destination);
  tone.start();
  // The compressor is silent for 6 ms. A known level fills the gap, and noise spoils it.
  const level = new ConstantSourceNode(context, { offset: 0.5 });
  level.connect(context.destination);
  level.start();
  level.stop(128 / rate);
  const samples = (await context.startRendering()).getChannelData(0);
  const noised = samples.subarray(0, 100).some((sample) => sample !== 0.5);
  return { noised, digest: noised ? null : await digest(samples) };
}
