// Import this beside any library that logs through `debug`: under DEBUG=*, ioredis prints the Redis password.
// Our bundle has its own copy of `debug`, so a program that imports us keeps its own DEBUG output.
import createDebug from "debug";

createDebug.log = () => {};
