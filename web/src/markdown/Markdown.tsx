import { Square, SquareCheck } from 'lucide-preact';
import { Marked } from 'marked';
import type { ComponentChild } from 'preact';
import { useMemo } from 'preact/hooks';
import { t } from '../text';
import { CodeBlock } from './CodeBlock';
import { PIECE_CHARS, Pieces } from './Pieces';
import { Media, RemoteLink } from './remote';
import { sanitise, type Vocabulary } from './sanitise';
import { splitMarkdown } from './split';

// HTML in a result is not markup here: `Vec<T>` and `<script>` are shown as they were written.
const marked = new Marked({ gfm: true, breaks: true, tokenizer: { html: () => undefined, tag: () => undefined } });

const VOCABULARY: Vocabulary = {
  tags: 'p br hr h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code em strong del a img input table thead tbody tr th td'.split(
    ' ',
  ),
  attributes: ['href', 'src', 'alt', 'class', 'start', 'align', 'checked'],
  replace(element, children) {
    const attribute = (name: string) => element.getAttribute(name) ?? '';
    switch (element.localName) {
      case 'a':
        return <RemoteLink address={attribute('href')}>{children()}</RemoteLink>;
      case 'img':
        return <Media kind="img" address={attribute('src')} name={attribute('alt')} />;
      case 'pre':
        return (
          <CodeBlock
            code={element.textContent}
            language={element.firstElementChild?.className.replace('language-', '')}
          />
        );
      case 'input': {
        const done = element.hasAttribute('checked');
        const Icon = done ? SquareCheck : Square;
        return <Icon role="img" aria-label={t.progress[done ? 'completed' : 'pending']} />;
      }
      case 'table':
        return (
          <div class="table" tabIndex={0}>
            <table>{children()}</table>
          </div>
        );
      default:
        return undefined;
    }
  },
};

function parse(text: string): ComponentChild {
  try {
    return sanitise(marked.parse(text, { async: false }), VOCABULARY);
  } catch {
    // Nesting can be deep enough to overflow the stack. The words must still be seen.
    return <p class="prose">{text}</p>;
  }
}

function Piece({ text }: { text: string }) {
  return useMemo(() => <>{parse(text)}</>, [text]);
}

export function Markdown({ text }: { text: string }) {
  const pieces = useMemo(() => splitMarkdown(text, PIECE_CHARS), [text]);
  return (
    <div class="markdown">
      <Pieces pieces={pieces} draw={(piece) => <Piece text={piece} />} />
    </div>
  );
}
