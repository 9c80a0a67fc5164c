import { rig } from "../../rig.ts";
import { linkContract } from "../contract.ts";

linkContract("serial", rig);
