import icon from '../icon.svg';

export function Brand({ detail }: { detail?: string }) {
  return (
    <h1 class="brand">
      <img src={icon} alt="" />
      <span>qwenaudio</span>
      {detail && <span class="brand-detail">{detail}</span>}
    </h1>
  );
}
