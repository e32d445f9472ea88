/* On the CPU device `fence` is another name of `race`. */
#include "cpu/observer.h"

ObserverChoice race_observer;

const Observer *fence_observer(const Settings *settings)
{
    return race_observer(settings);
}
