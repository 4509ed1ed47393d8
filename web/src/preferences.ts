// Choices that outlive a visit. A browser may forbid storage; the page then works with the defaults.

export interface Preferences {
  theme: 'system' | 'light' | 'dark';
  /** Empty for the browser's. */
  language: string;
  pushToTalk: boolean;
  /** Device ids; empty for the system's default. */
  microphone: string;
  speaker: string;
}

export const DEFAULT_PREFERENCES: Preferences = {
  theme: 'system',
  language: '',
  pushToTalk: false,
  microphone: '',
  speaker: '',
};

function stored<T extends object>(area: 'localStorage' | 'sessionStorage', key: string, defaults: T) {
  return {
    load(): T {
      try {
        return { ...defaults, ...(JSON.parse(window[area].getItem(key) ?? '{}') as Partial<T>) };
      } catch {
        return defaults;
      }
    },
    save(value: T): void {
      try {
        window[area].setItem(key, JSON.stringify(value));
      } catch {
        // The choice still holds until the page is closed.
      }
    },
  };
}

export const savedPreferences = stored('localStorage', 'qwenaudio.preferences', DEFAULT_PREFERENCES);

/** Per tab, so that a reload keeps the voice as it was but a new tab does not open the microphone. */
export const savedVoice = stored('sessionStorage', 'qwenaudio.voice', { on: false, muted: false });
