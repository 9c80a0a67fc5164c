// Which files a scan takes, by their names.

const PICTURES = `jpg jpeg jpe jfif jif pjpeg mpo jps png apng pns gif webp bmp tif tiff heic heics heif heifs hif avif avifs
  jxl jxr wdp hdp jp2 j2k j2c jpf jpx jls exr hdr psd psb xcf tga qoi pbm pgm ppm pnm pam pfm pcx svg fit fits fts insp`;
const RAW_PICTURES = `dng raw 3fr ari arq arw bay cap cr2 cr3 crw cs1 dcr dcs drf eip erf fff gpr iiq k25 kdc lfp lri mdc mef
  mos mrw nef nrw orf ori pef ptx pxn raf rw2 rwl rwz sr2 srf srw x3f`;
const VIDEOS = `mp4 m4v mov qt 3gp 3gpp 3g2 avi divx mkv webm mpg mpeg mpe m1v m2v m2t ts mts m2ts mod tod vob dv mxf wmv asf
  flv f4v ogv h264 264 avc h265 265 hevc h266 266 av1 ivf mjpeg mjpg mj2 yuv y4m ser insv 360 braw r3d crm nev`;
/** Edits, metadata, thumbnails, proxies, subtitles, time stamps, tracks and voice notes. */
const SIDECARS = "xmp aae thm lrv lrf srt pts gpx wav moi modd moff pp3 dop on1 cos acr nksc dr4 vrd";

const anyOf = (...lists: string[]) => lists.join(" ").split(/\s+/).join("|");

const MEDIA = anyOf(PICTURES, RAW_PICTURES, VIDEOS);
const MEDIA_NAME = new RegExp(`\\.(?:${MEDIA})$`, "i");
const VIDEO_NAME = new RegExp(`\\.(?:${anyOf(VIDEOS)})$`, "i");
/** JSON and XML are sidecars only as `a.jpg.json`, or as Sony's `C0001M01.XML`. */
const SIDECAR_NAME = new RegExp(
  `\\.(?:${anyOf(SIDECARS)})$|\\.(?:${MEDIA})\\.(?:json|xml)$|\\dM\\d\\d\\.xml$`,
  "i",
);

/** Where a NAS or an operating system keeps thumbnails, snapshots and deleted files. */
const SYSTEM_FOLDER =
  /^(@eaDir|@__thumb|@Transcode|@Recycle|@Recently-Snapshot|#recycle|#snapshot|\$RECYCLE\.BIN|System Volume Information|lost\+found|__MACOSX)$/i;

export const isPictureOrVideoName = (name: string) => MEDIA_NAME.test(name);
export const isVideoName = (name: string) => VIDEO_NAME.test(name);
export const isSidecarName = (name: string) => SIDECAR_NAME.test(name);
export const isSystemFolderName = (name: string) => SYSTEM_FOLDER.test(name);
