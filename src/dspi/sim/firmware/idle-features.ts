// What flat firmware answers about the features that the simulator does not run: control surfaces, I2C, ADAT
// and the like. Each reads as it does on a new device.
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { wiringIn } from "../../protocol/settings/pin-rules.ts";
import { NO_PIN } from "../../protocol/settings/wiring.ts";
import type { Core } from "../core.ts";
import { floats } from "../memory.ts";

/** `size` bytes: these, then zeros. */
const padded = (size: number, start: Iterable<number> = []) => Buffer.concat([Buffer.from([...start])], size);

export function idleReply(core: Core, name: string): Buffer | undefined {
  const { chip } = core.model;
  const { live } = core.memory;
  const { one } = wiringIn(core.board);
  const onRp2350 = (...bytes: number[]) => (chip.name === "RP2350" ? bytes : []);
  switch (name) {
    case "GET_CHANNEL_MUTE":
      return padded(1);
    case "GET_CS_IR_CMD":
      return padded(16);
    case "GET_SPDIF_RX_CH_STATUS":
    case "GET_USB_ERROR_STATS":
    case "GET_CS_BINDING":
      return padded(24);
    case "GET_CS_NAME":
      return padded(32);
    case "GET_CS_GROUP":
      return padded(40);
    case "GET_CS_MACRO":
      return padded(132);
    case "GET_CS_EXT_STATUS":
      return padded(24, [8, 8, 8, 0xff]);
    case "GET_CS_CAPS":
      return padded(12, [0, 0, 0x2f, 0x0c, 0, 0xc4, 0, 0, 1]);
    case "GET_CS_STATUS":
      return padded(41, [0, 0, 16]);
    case "SIGGEN_GET_CAPS":
      return padded(62, [0, ...padded(9, Buffer.from("sine")), 1, ...floats(1, 40_000, 1000)]);
    case "GET_I2C_CONFIG":
      return padded(8, [0, 18, 19, 0x42]);
    case "UPMIX_GET_STATUS":
      return padded(16, onRp2350(0, 1));
    case "GET_ADAT_STATUS":
      return padded(8, onRp2350(one("adatEnabled"), 0, one("adatPin"), 1));
    case "GET_ADAT_INPUT_STATUS":
      return padded(20, onRp2350(0, 0, 0, one("adatInputPin") || NO_PIN, 1));
    case "GET_LG_SOUND_SYNC_STATUS":
      return padded(16, [live.readUInt8(PARAMETERS.lgSoundSync.offset(0)), 0, 0xff]);
    default:
      return undefined;
  }
}
