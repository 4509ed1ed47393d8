// What the page's address asks for.

const query = new URLSearchParams(location.search);

export const page = {
  sessionId: query.get('session') || 'main',
  takeover: query.get('takeover') === '1',
  language: query.get('lang'),
  isOrb: query.get('desktop') === 'orb',
  isInspector: /^\/debug\/?$/.test(location.pathname),
};

/** The address of another view of the same conversation, or of this one without a parameter. */
export function addressOf(path: string, without = 'takeover'): string {
  const url = new URL(location.href);
  url.pathname = path;
  url.searchParams.delete(without);
  return url.href;
}
