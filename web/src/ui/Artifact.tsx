import { File, Link } from 'lucide-preact';
import { CodeBlock } from '../markdown/CodeBlock';
import { Media, mediaKind, RemoteLink } from '../markdown/remote';
import { size } from '../text/format';
import type { Artifact } from '../wire';
import { DownloadButton } from './buttons';

export function ArtifactCard({ artifact }: { artifact: Artifact }) {
  const { name, mime } = artifact;
  if (artifact.type === 'text') {
    const language = mime === 'text/x-diff' ? 'diff' : name.split('.').at(-1);
    return <CodeBlock code={artifact.text} language={language} fileName={name} />;
  }
  const kind = mediaKind(mime);
  const address = artifact.type === 'link' ? artifact.uri : `data:${mime};base64,${artifact.base64}`;
  return (
    <div class="block">
      <div class="block-head">
        {artifact.type === 'link' ? <Link /> : <File />}
        <span class="clip">{name}</span>
        {artifact.type === 'data' && (
          <>
            <span>{size(Math.floor(artifact.base64.length * 0.75))}</span>
            <DownloadButton
              name={name}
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
