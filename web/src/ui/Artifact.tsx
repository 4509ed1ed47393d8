import { File, Link } from 'lucide-preact';
import { CodeBlock } from '../markdown/CodeBlock';
import { isLoadable, Media, mediaKind, RemoteLink } from '../markdown/remote';
import { fileName, size } from '../text/format';
import type { Artifact } from '../wire';
import { DownloadButton } from './buttons';

export function ArtifactCard({ artifact }: { artifact: Artifact }) {
  const { name, mime } = artifact;
  if (artifact.type === 'text') {
    const language = mime === 'text/x-diff' ? 'diff' : name.split('.').at(-1);
    return <CodeBlock code={artifact.text} language={language} fileName={name} />;
  }
  const address = artifact.type === 'link' ? artifact.uri : `data:${mime};base64,${artifact.base64}`;
  const kind = isLoadable(address) ? mediaKind(mime) : undefined;
  return (
    <div class="block">
      <div class="block-head">
        {artifact.type === 'link' ? <Link /> : <File />}
        <span class="clip">{name}</span>
        {artifact.type === 'data' && (
          <>
            <span>{size(Math.floor(artifact.base64.length * 0.75))}</span>
            <DownloadButton
              name={fileName(name, mime)}
              content={() => Uint8Array.from(atob(artifact.base64), (c) => c.charCodeAt(0))}
            />
          </>
        )}
      </div>
      {(kind ?? artifact.type === 'link') && (
        <div class="block-body">
          {kind ? (
            <Media kind={kind} address={address} name={name} />
          ) : (
            <RemoteLink address={address}>{address}</RemoteLink>
          )}
        </div>
      )}
    </div>
  );
}
