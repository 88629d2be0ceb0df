//! Puts firmware on the chip.

use super::deepest;
use crate::error::{Error, Result, fail};
use crate::input::launch::{Flashing, Launch};
use probe_rs::Session;
use probe_rs::flashing::{
    self, BootInfo, DownloadOptions, ElfLoader, ElfOptions, FlashError, FlashProgress, ImageLoader,
};
use probe_rs_espressif::image_format::IdfLoader;

/// Flashes the firmware. Returns true if the chip must now be reset to start it, and false if the firmware was loaded into
/// RAM and is ready to run.
pub(super) fn flash(session: &mut Session, core: usize, launch: &Launch) -> Result<bool> {
    let (elf, flags) = (&launch.firmware, &launch.flags.flashing);
    let cannot = |cause: &dyn std::error::Error| {
        Error::new(format!(
            "cannot flash {}: {}. Check that it is linked for this chip",
            elf.display(),
            deepest(cause)
        ))
    };
    let format = image_loader(session.target().default_format.as_deref(), flags)?;
    let loader =
        flashing::build_loader(session, elf, format, None).map_err(|cause| cannot(&cause))?;
    // What is in flash outlives a test. What is in RAM must be loaded again for the next one.
    if launch.is_flashed && !matches!(loader.boot_info(), BootInfo::FromRam { .. }) {
        return Ok(true);
    }
    let is_there = flags.preverify
        && match loader.verify(session, &mut FlashProgress::empty()) {
            Ok(()) => true,
            Err(FlashError::Verify) => false,
            Err(cause) => return Err(cannot(&cause)),
        };
    if !is_there {
        let mut options = DownloadOptions::default();
        options.verify = flags.verify;
        options.do_chip_erase = flags.chip_erase;
        options.keep_unwritten_bytes = flags.restore_unwritten;
        options.disable_double_buffering = flags.disable_double_buffering;
        options.preferred_algos.clone_from(&flags.prefer_flash_algorithm);
        loader.commit(session, options).map_err(|cause| cannot(&cause))?;
    }
    let BootInfo::FromRam { vector_table_addr, .. } = loader.boot_info() else { return Ok(true) };
    session.prepare_running_on_ram(vector_table_addr, core).map_err(|cause| cannot(&cause))?;
    Ok(false)
}

fn image_loader(of_chip: Option<&str>, flags: &Flashing) -> Result<Box<dyn ImageLoader>> {
    let chosen = flags.binary_format.as_deref().map(str::to_lowercase);
    match chosen.as_deref().filter(|&name| name != "target").or(of_chip).unwrap_or("elf") {
        "elf" => Ok(Box::new(ElfLoader(ElfOptions { skip_sections: flags.skip_section.clone() }))),
        "idf" | "esp-idf" | "espidf" => Ok(Box::new(esp_image(flags)?)),
        other => fail!(
            "this chip takes images of the format `{other}`. Flash it yourself, and use `tracehost record --reset`"
        ),
    }
}

/// Espressif's chips want the ELF made into an image, with a bootloader and a partition table.
fn esp_image(flags: &Flashing) -> Result<IdfLoader> {
    // The types of `flash_mode` and `flash_frequency` are not public, so the loader is built by deserialising it.
    let settings = serde_json::json!({
        "bootloader": flags.idf_bootloader,
        "partition_table": flags.idf_partition_table,
        "target_app_partition": flags.idf_target_app_partition,
        "flash_mode": flags.idf_flash_mode.as_deref().map(str::to_lowercase),
        "flash_frequency": flags.idf_flash_freq.as_ref().map(|own| own.to_lowercase().replace("mhz", "MHz")),
    });
    serde_json::from_value(settings).map_err(|cause| {
        Error::new(format!("{cause}. Check --idf-flash-mode and --idf-flash-freq"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_esp_projects_own_bootloader_and_partitions_reach_probe_rs() {
        let mut flags = Flashing {
            idf_bootloader: Some("boot.bin".into()),
            idf_partition_table: Some("partitions.csv".into()),
            idf_target_app_partition: Some("ota_0".into()),
            idf_flash_mode: Some("qio".into()),
            idf_flash_freq: Some("80mhz".into()),
            ..Flashing::default()
        };
        let image = esp_image(&flags).unwrap();
        assert_eq!(image.bootloader, flags.idf_bootloader);
        assert_eq!(image.partition_table, flags.idf_partition_table);
        assert_eq!(image.target_app_partition, flags.idf_target_app_partition);
        let flash = format!("{:?} {:?}", image.flash_mode, image.flash_frequency);
        assert_eq!(flash, "Some(Qio) Some(_80Mhz)");
        flags.idf_flash_freq = Some("81mhz".into());
        assert!(esp_image(&flags).is_err());
    }
}
