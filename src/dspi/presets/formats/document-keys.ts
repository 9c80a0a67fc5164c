// Where each setting lies in a `.dspipreset`. Reading and writing one share this table.

/** By block and key: the setting's name, and the field where it has several. */
export const DOCUMENT_KEYS: Record<string, Record<string, string>> = {
  global: {
    bypass: "eq-bypass",
    masterVolumeDb: "master-volume",
    userVolumeDb: "volume",
    inputSource: "source",
    lgSoundSyncEnabled: "lg-sound-sync",
  },
  loudness: {
    enabled: "loudness",
    refSpl: "loudness.reference",
    intensityPct: "loudness.intensity",
    outputMask: "loudness.outputs",
  },
  crossfeed: {
    enabled: "crossfeed",
    preset: "crossfeed.preset",
    freqHz: "crossfeed.cutoff",
    feedDb: "crossfeed.level",
    itd: "crossfeed.time-delay",
    outputPairMask: "crossfeed.pairs",
  },
  leveller: {
    enabled: "leveller",
    speed: "leveller.speed",
    lookahead: "leveller.lookahead",
    amountPct: "leveller.amount",
    maxGainDb: "leveller.max-gain",
    gateDb: "leveller.gate",
    detectorMask: "leveller.inputs detect",
    applyMask: "leveller.inputs apply",
  },
  psybass: {
    enabled: "psybass",
    cutoffHz: "psybass.cutoff",
    harmonicsDb: "psybass.harmonics",
    driveDb: "psybass.drive",
    characterPct: "psybass.character",
    originalDb: "psybass.original",
    outputMask: "psybass.outputs",
  },
  subharm: {
    enabled: "subharm",
    lowDb: "subharm.low",
    highDb: "subharm.high",
    topDb: "subharm.top",
    boostDb: "subharm.boost",
    outputMask: "subharm.outputs",
    selectMode: "subharm.select",
    selectDepthPct: "subharm.depth",
    selectHoldMs: "subharm.hold",
    ceilingDb: "subharm.ceiling",
    linkPairs: "subharm.link-pairs",
  },
  tube: {
    enabled: "tube",
    outputMask: "tube.outputs",
    tubeType: "tube.type",
    driveDb: "tube.drive",
    biasPct: "tube.bias",
    asymDb: "tube.asymmetry",
    hardnessPct: "tube.hardness",
    sagPct: "tube.sag",
    rectifier: "tube.rectifier",
    xfmrEnabled: "tube.transformer",
    xfmrDamping: "tube.damping",
    xfmrResHz: "tube.resonance",
    mixPct: "tube.mix",
    trimDb: "tube.trim",
  },
  upmix: {
    enabled: "upmix enabled",
    centerMode: "upmix center",
    surroundMode: "upmix surround",
    strengthPct: "upmix strength",
    centerWidthPct: "upmix center-width",
    thresholdPct: "upmix threshold",
    attackMs: "upmix attack",
    releaseMs: "upmix release",
    detectorHpfHz: "upmix detector-high-pass",
    surroundDelayMs: "upmix surround-delay",
    surroundHpfHz: "upmix surround-high-pass",
    surroundLpfHz: "upmix surround-low-pass",
    decorrPct: "upmix decorrelation",
    presenceDb: "upmix presence",
  },
};

/** The `limiter` block of an output. */
export const LIMITER_KEYS: Record<string, string> = {
  enabled: "limiter",
  thresholdDb: "limiter.threshold",
  releaseMs: "limiter.release",
  linkGroup: "limiter.group",
};

export function placeOf(entry: string): { setting: string; field: string } {
  const [setting = "", field = "value"] = entry.split(" ");
  return { setting, field };
}

export const SCHEMA_VERSION = 1;

// The Consoles' channel IDs grew from a device with two inputs: outputs have 2 to 10, and later inputs 11 up.
const FIRST_OUTPUT_ID = 2;
const FIRST_LATER_INPUT_ID = 11;

export const channelId = (isOutput: boolean, index: number) =>
  isOutput
    ? FIRST_OUTPUT_ID + index
    : index < FIRST_OUTPUT_ID
      ? index
      : FIRST_LATER_INPUT_ID + index - FIRST_OUTPUT_ID;

export function channelWithId(id: number): { isOutput: boolean; index: number } {
  if (id < FIRST_OUTPUT_ID) return { isOutput: false, index: id };
  const isOutput = id < FIRST_LATER_INPUT_ID;
  return { isOutput, index: isOutput ? id - FIRST_OUTPUT_ID : id - FIRST_LATER_INPUT_ID + FIRST_OUTPUT_ID };
}
