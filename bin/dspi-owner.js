// The background process that holds a port. The dspi command and the library both start it from here.
require("../dist/launch.cjs").launch("dspi-owner");
