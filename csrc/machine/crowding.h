#pragma once

namespace imgnet {

// Whether other programs have lately kept this thread's workers from their cores. While they do, the workers
// sleep as they wait for each other, and so leave their core to the one that lags. Call it between steps.
bool adapt_to_busy_cores();

}  // namespace imgnet
