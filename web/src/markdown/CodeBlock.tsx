import type { ComponentChild } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { CopyButton, DownloadButton } from '../ui/buttons';
import { PIECE_CHARS, Pieces } from './Pieces';
import { splitLines } from './split';

function Highlighted({ code, language }: { code: string; language?: string }) {
  const [coloured, setColoured] = useState<{ code: string; content: ComponentChild }>();
  useEffect(() => {
    if (!language) return;
    import('./highlight')
      .then(({ highlight }) => setColoured({ code, content: highlight(code, language) }))
      // With the gateway down the highlighter cannot be fetched, and plain code reads well enough.
      .catch(() => undefined);
  }, [code, language]);
  return <code>{coloured?.code === code ? coloured.content : code}</code>;
}

export function CodeBlock({ code, language, fileName }: { code: string; language?: string; fileName?: string }) {
  const pieces = useMemo(() => splitLines(code, PIECE_CHARS), [code]);
  return (
    <div class="block">
      <div class="block-head">
        <span class="clip">{fileName ?? language}</span>
        <CopyButton text={code} />
        {fileName && <DownloadButton name={language === 'diff' ? `${fileName}.diff` : fileName} content={() => code} />}
      </div>
      <pre tabIndex={0}>
        <Pieces pieces={pieces} draw={(piece) => <Highlighted code={piece} language={language} />} />
      </pre>
    </div>
  );
}
