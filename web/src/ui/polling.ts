import { useEffect, useState } from 'preact/hooks';

interface Polled<T> {
  /** The latest that could be read. */
  value?: T;
  /** Why the latest reading failed, if it did. */
  error?: Error;
}

/**
 * Reads what the socket does not report, again and again while `active`. `refresh` takes what a command has just
 * learnt, if anything, and reads at once; a reading from before it is ignored.
 */
export function usePolled<T>(read: (before?: T) => Promise<T>, everyMs: number, active = true) {
  const [polled, setPolled] = useState<Polled<T>>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    if (!active) return;
    let timer: number | undefined;
    let isOver = false;
    const poll = async (before?: T) => {
      const reading: Polled<T> = await read(before).then(
        (value) => ({ value }),
        (error: unknown) => ({ error: error as Error }),
      );
      if (isOver) return;
      setPolled(({ value }) => ({ value, ...reading }));
      timer = window.setTimeout(() => void poll(reading.value), everyMs);
    };
    void poll();
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [read, everyMs, active, round]);
  const refresh = (value?: T) => {
    if (value) setPolled({ value });
    setRound((round) => round + 1);
  };
  return { ...polled, refresh };
}
