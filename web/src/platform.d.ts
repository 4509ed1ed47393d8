// Browser interfaces that TypeScript's DOM library does not describe.

declare const sampleRate: number;
declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare function registerProcessor(name: string, processor: new () => AudioWorkletProcessor): void;

interface AudioContext {
  setSinkId?(deviceId: string): Promise<void>;
}

interface Window {
  documentPictureInPicture?: { requestWindow(size: { width: number; height: number }): Promise<Window> };
}
