import type { ComponentChildren } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { t } from '../text';
import { size } from '../text/format';

/** The characters in a piece: few enough to parse, highlight and lay out between two frames. */
export const PIECE_CHARS = 6000;

/** Shows the first of `pieces`, and on request the rest, one at a time so that the page stays responsive. */
export function Pieces({ pieces, draw }: { pieces: string[]; draw: (piece: string) => ComponentChildren }) {
  const [shown, setShown] = useState(1);
  const [wanted, setWanted] = useState(false);
  const bytes = useMemo(() => (pieces.length > 1 ? new Blob(pieces).size : 0), [pieces]);
  useEffect(() => {
    if (wanted && shown < pieces.length) setShown(shown + 1);
  }, [wanted, shown, pieces.length]);
  return (
    <>
      {pieces.slice(0, shown).map((piece, index) => (
        <div key={index} class="piece">
          {draw(piece)}
        </div>
      ))}
      {!wanted && pieces.length > 1 && (
        <button type="button" class="button small more" onClick={() => setWanted(true)}>
          {t.showAll(size(bytes))}
        </button>
      )}
    </>
  );
}
