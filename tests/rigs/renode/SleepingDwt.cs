// A DWT whose cycle counter stands still in WFI and WFE, as it does on a chip that gates its clock.
// Renode's own DWT counts on in sleep, which hides the very faults that a paired clock must mend.
// This one counts executed instructions, each of which takes one cycle in our platform files.
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;

namespace Antmicro.Renode.Peripherals.Miscellaneous
{
    public class SleepingDwt : IDoubleWordPeripheral, IKnownSize
    {
        public SleepingDwt(CortexM cpu)
        {
            this.cpu = cpu;
        }

        public long Size => 0x1000;

        public void Reset()
        {
            control = count = 0;
        }

        public uint ReadDoubleWord(long offset)
        {
            CatchUp();
            return offset == Control ? control : offset == CycleCount ? count : 0;
        }

        public void WriteDoubleWord(long offset, uint value)
        {
            CatchUp();
            if(offset == Control)
            {
                control = value;
            }
            else if(offset == CycleCount)
            {
                count = value;
            }
        }

        // Adds the instructions since the last access, if the counter was on meanwhile.
        private void CatchUp()
        {
            // Without this, the core's count leaves out what it has run of its present time slice.
            if(cpu.OnPossessedThread)
            {
                cpu.SyncTime();
            }
            var executed = cpu.ExecutedInstructions;
            if((control & Enabled) != 0)
            {
                count += (uint)(executed - executedAtLastAccess);
            }
            executedAtLastAccess = executed;
        }

        private const long Control = 0;
        private const long CycleCount = 4;
        private const uint Enabled = 1;

        private readonly CortexM cpu;
        private uint control;
        private uint count;
        private ulong executedAtLastAccess;
    }
}
