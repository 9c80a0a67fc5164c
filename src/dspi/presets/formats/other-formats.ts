// Files that people take for presets, and what to get in their place.
import { Failure } from "../../../core/failure.ts";

const BY_HAND = "Write its bands as lines such as 'Filter: ON PK Fc 100 Hz Gain -3 dB Q 1.4'";
const OR_AUTOEQ = `${BY_HAND}, or find the headphone with 'dspi autoeq NAME'.`;
const FROM_REW =
  "In REW's EQ window, choose the Generic equaliser, match the response to a target, and use 'Export filter settings as text'.";
const FROM_SOURCE = `Export parametric filters from the program that made it. ${FROM_REW}`;

/** The first that matches counts. */
const FORMATS: [signature: RegExp, what: string, instead: string][] = [
  [
    /REW Measurement Data File|^\*.*(measured by REW|Freq\(Hz\))/m,
    "a REW measurement, which holds no filters",
    FROM_REW,
  ],
  [/^\ufffd+.{2}[st]r?.{2}(roomeqwizard|TMreq|\[L)/s, "a binary file of REW (.req or .mdat)", FROM_REW],
  [
    /^RIFF.{1,4}WAVE/s,
    "a WAV file, such as an impulse response, and the device has no convolution",
    FROM_SOURCE,
  ],
  [/^%PDF-/, "a PDF", OR_AUTOEQ],
  [
    /^PK\p{Cc}{2}/u,
    "a ZIP archive",
    "Unpack it, and apply the file with the filters, such as ParametricEQ.txt.",
  ],
  [/^(FQ[2-4]p|FPQr)/, "a FabFilter Pro-Q preset", `${BY_HAND}. Divide each Q by 1.41.`],
  [
    /^\s*<(!doctype html|html)/i,
    "a web page",
    "Download the file itself, such as with the page's Raw button.",
  ],
  [
    /^frequency,raw\b/,
    "a measurement in AutoEq's CSV",
    "Use the ParametricEQ.txt beside it, or 'dspi autoeq NAME'.",
  ],
  [
    /^\|.*\bType\b.*\bFc\b/m,
    "an AutoEq README",
    "Use the ParametricEQ.txt beside it, or 'dspi autoeq NAME'.",
  ],
  [/^SR_(44100|48000):/m, "a ViPER DDC file, of raw biquad coefficients", OR_AUTOEQ],
  [/^[ \t]*biquad ?\d+,/im, "a list of raw biquad coefficients, as for a miniDSP", FROM_SOURCE],
  [
    /libpipewire-module-(filter-chain|parametric-equalizer)|\bbq_(peaking|lowshelf|highshelf)\b/,
    "a PipeWire filter chain",
    `If it loads a ParametricEQ.txt, apply that. Otherwise: ${BY_HAND}; bq_lowshelf is LSC and bq_highshelf HSC.`,
  ],
  [/"parametric"\s*:\s*(true|false)/, "a Poweramp preset", OR_AUTOEQ],
  [/"gains"\s*:\s*\{\s*"(global|bands)"/, "an eqMac preset", OR_AUTOEQ],
  [/<key>(manufacturer|subtype)<\/key>/, "an Audio Unit preset", OR_AUTOEQ],
  [/<(setting|filter)\b[^>]*\bversion=|<dspversion>/i, "a miniDSP configuration", FROM_SOURCE],
  [/<equalizer\b|<preset\b.*\bband/i, "an equalizer preset in XML", OR_AUTOEQ],
  [/<VBAudioVoicemeeter/i, "a Voicemeeter settings file", OR_AUTOEQ],
  [/^Winamp EQ library|^\[Equalizer preset\]/im, "a Winamp or Audacious equalizer preset", OR_AUTOEQ],
  [
    /^(FilterCurve|GraphicEq):f0=/,
    "an Audacity curve",
    "Write its points as 'GraphicEQ: 20 -1; 100 2', and apply that with --fit.",
  ],
  [/^eq (enabled|(low|high) shelf filter|peak filter \d):/m, "a Rockbox equalizer setting", OR_AUTOEQ],
  [
    /^(tone_eq|stream_?eq|graphiceq_param)\w*=/m,
    "a JamesDSP configuration",
    "Export its graphic equalizer as GraphicEQ text, and apply that with --fit.",
  ],
  [/^\s*<\?xml/, "an XML file of another program", `${BY_HAND}, or export filter text from that program.`],
  [
    /(^[ \t]*\d[-\d.,; \t]+\r?\n){20}/m,
    "a table of frequencies and levels, such as a measurement or a target curve",
    FROM_REW,
  ],
];

/** A format shows itself near the start of a file. */
const LOOKED_AT = 4000;
/** A file with such a line is filter text, whose reader says best what is wrong with it. */
const FILTER_TEXT = /^[ \t]*(filter *\d*:|preamp:)/im;

/** A refusal that names the format, if `text` is in one that we know and do not read. */
export function otherFormat(name: string, text: string): Failure | undefined {
  const start = text.slice(0, LOOKED_AT);
  const [, what, hint] =
    (!FILTER_TEXT.test(start) && FORMATS.find(([signature]) => signature.test(start))) || [];
  return what ? new Failure("invalid", `${name} is ${what}.`, { hint }) : undefined;
}
