/** The environment variables that docs/settings.md describes. */

export interface Settings {
  python?: string;
  details: boolean;
  hear: boolean;
  stop: boolean;
  /** The name of one of omp's models. */
  judge?: string;
  /** The same settings, for Python's command line. */
  flags: string[];
}

/** A setting that cannot be used is reported to `warn`, and its default applies. */
export function readSettings(warn: (fault: Error) => undefined): Settings {
  function isOn(name: string, otherwise = false): boolean {
    const value = read(name);
    if (!value) return otherwise;
    if (/^(on|1|true|yes)$/i.test(value)) return true;
    if (/^(off|0|false|no)$/i.test(value)) return false;
    warn(new Error(`OMP_EMOTIONS_${name} must be on or off, got '${value}'`));
    return otherwise;
  }

  const [details, hear, stop] = [isOn("DETAILS", true), isOn("HEAR"), isOn("STOP")];
  let judge = read("JUDGE");
  if (judge && !details) {
    judge = warn(new Error("OMP_EMOTIONS_JUDGE is not used while OMP_EMOTIONS_DETAILS is off"));
  }
  const flags = [
    `--mode=${read("MODE") ?? "full"}`,
    `--exempt=${read("EXEMPT") ?? ""}`,
    "--share-causes", // All of omp's conversations are one person's.
    ...Object.entries({ hear, stop, judge }).flatMap(([name, on]) => (on ? [`--${name}`] : [])),
  ];
  return { python: read("PYTHON"), details, hear, stop, judge, flags };
}

function read(name: string): string | undefined {
  return process.env[`OMP_EMOTIONS_${name}`]?.trim() || undefined;
}
