import DOMPurify from 'dompurify';
import { type ComponentChild, h } from 'preact';

export interface Vocabulary {
  tags: string[];
  attributes: string[];
  /** Draws an element in a special way, or gives `undefined` to leave it as it is. */
  replace?: (element: Element, children: () => ComponentChild[]) => ComponentChild;
}

/** The only way from markup to the screen. It is parsed in an inert document, where nothing loads or runs. */
export function sanitise(html: string, { tags, attributes, replace }: Vocabulary): ComponentChild[] {
  const childrenOf = (parent: Node): ComponentChild[] =>
    Array.from(parent.childNodes, (node) => {
      if (node.nodeType !== Node.ELEMENT_NODE) return node.textContent;
      const element = node as Element;
      const props = Object.fromEntries(Array.from(element.attributes, ({ name, value }) => [name, value]));
      return replace?.(element, () => childrenOf(element)) ?? h(element.localName, props, childrenOf(element));
    });
  const fragment = DOMPurify.sanitize(html, {
    ALLOWED_TAGS: tags,
    ALLOWED_ATTR: attributes,
    ALLOW_DATA_ATTR: false,
    ALLOW_ARIA_ATTR: false,
    RETURN_DOM_FRAGMENT: true,
  });
  return fragment ? childrenOf(fragment) : [];
}
