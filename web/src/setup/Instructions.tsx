import { Code, Notice } from "../ui";
import { useFormStrings } from "./formStrings";
import type { Subject } from "./layout";
import slackManifest from "./slack-manifest.yaml?raw";
import { useTypeStrings } from "./typeStrings";

/** Says what to do outside Errand before a new entry can work. */
export function Instructions({ subject: { type, preset } }: { subject: Subject }) {
  const t = useFormStrings();
  const steps = useTypeStrings()[type]?.steps ?? [];
  if (preset?.install && (preset.advice || !preset.installed)) {
    return <div className="setup-install"><Notice tone="warn">{(preset.installed ? t.noAdapter : t.notInstalled)(preset.title)}<Code value={preset.install} /></Notice></div>;
  }
  if (steps.length < 2) return <p className="minor">{steps[0] ?? t.presetAbout}</p>;
  return (
    <ol className="numbered setup-steps">
      {steps.map((step, i) => <li key={step}>{step}{type === "slack" && i === 0 && <Code value={slackManifest} />}</li>)}
    </ol>
  );
}
