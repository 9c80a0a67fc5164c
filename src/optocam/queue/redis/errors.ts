// Errors from Redis or the link to it.

/** The next step for each error. The first pattern that matches is used. */
const HINTS: [RegExp, string][] = [
  [
    /Sentinel says (WRONGPASS|NOAUTH|NOPERM)/,
    "Set OPTOCAM_SENTINEL_PASSWORD, and OPTOCAM_SENTINEL_USER if it has users.",
  ],
  [/Sentinels watch no/, "End --redis with the name from the 'sentinel monitor' line."],
  [/WRONGPASS|NOAUTH/, "Check the user and password in --redis, or in OPTOCAM_REDIS_PASSWORD."],
  [/^MOVED|CROSSSLOT/, "This is a cluster. Begin --redis with redis+cluster://"],
  [/cluster support disabled/, "This is no cluster. Begin --redis with redis://"],
  [/unknown command .(eval|hget)/i, "If this is a Sentinel, give redis+sentinel://host:port/name"],
  [/READONLY|MASTERDOWN/, "This is a replica. Name the primary, or its Sentinels with redis+sentinel://"],
  [
    /CLUSTERDOWN|its primary|no longer the primary/,
    "A failover may be under way. Nothing is lost; try again.",
  ],
  [
    /certificate required|bad certificate|unknown ca/,
    "Set OPTOCAM_REDIS_CERT and OPTOCAM_REDIS_KEY to a client certificate that Redis accepts.",
  ],
  [/not yet valid|has expired/, "Check the certificate's dates, and this machine's clock."],
  [/altnames/, "Reach Redis by a name that its certificate lists."],
  [/certificate/, "If Redis has a certificate of your own, set OPTOCAM_REDIS_CA to its CA's file."],
  [
    /ECONNRESET|EPIPE/,
    "Check that it runs. If it wants TLS, write rediss://, with any client certificate in OPTOCAM_REDIS_CERT. Nothing is lost.",
  ],
  [
    // Redis 6.2 and 7.0 word a denial inside a script in one way, and later versions in another.
    /NOPERM|ACL failure|user executing the script/,
    "Give this Redis user the rules that 'optocam camera acl' prints for this camera, or for every camera and command: ~optocam:* ~{optocam:* ~lock:* +@all -@admin -@dangerous +info +cluster|slots",
  ],
  [
    /NOREPLICAS/,
    "Redis takes no writes until more replicas are in step. Bring them back, or lower min-replicas-to-write.",
  ],
  [
    /NOGROUP/,
    "The queue was flushed or evicted. If that recurs, set 'maxmemory-policy noeviction'. No photo is lost.",
  ],
  [/^BUSY /, "Another program's script holds Redis up. Wait, or end it with SCRIPT KILL."],
  [/^LOADING/, "Redis is still loading its data. Try again."],
  [/max number of clients/, "Raise Redis's maxclients."],
  [/DB index is out of range/, "End --redis with a lower database number."],
  [/protected mode/, "Give Redis a password, so that it accepts other machines."],
  [/OOM/, "Raise Redis's maxmemory. The photos wait in their folder."],
  [/WRONGTYPE/, "Another program uses this key. Choose another --stream."],
  [/MISCONF/, "Redis cannot write to its disk. Free some space there."],
];

export const hintFor = (text: string) => HINTS.find(([pattern]) => pattern.test(text))?.[1];

/** Whether Redis itself answered with this error. */
export const isReply = (error: unknown) => (error as Error).name === "ReplyError";
