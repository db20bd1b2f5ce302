//! `stdio.h`, for output only.

use super::printf::Arguments;
use crate::{
    UbKind,
    code::Operand,
    machine::{Flow, Machine},
};

#[derive(Clone, Copy, Debug)]
pub enum Stdio {
    Printf,
    Fprintf,
    Sprintf,
    Snprintf,
    Vprintf,
    Vfprintf,
    Vsprintf,
    Vsnprintf,
    Puts,
    Fputs,
    Putc,
    Fwrite,
    Flush,
}

/// The stream that functions without one write to. A stream is known by the bits of its pointer.
const STDOUT: u64 = 1;

impl Machine<'_> {
    pub(super) fn call_stdio(
        &mut self,
        function: Stdio,
        args: &[Operand],
        result: &Operand,
    ) -> Flow {
        use Stdio::*;
        let (bytes, stream, answer) = match function {
            Flush => (Vec::new(), None, 0),
            Putc => {
                let byte = self.integer(&args[0])?.word(0) as u8;
                (vec![byte], args.get(1), byte.into())
            }
            Puts | Fputs => {
                let mut text = self.c_string(&args[0], u64::MAX)?;
                text.extend(matches!(function, Puts).then_some(b'\n'));
                (text, args.get(1), 1)
            }
            Fwrite => {
                let (size, count) = (self.count(&args[1])?, self.count(&args[2])?);
                let bytes = self.scan_operand(
                    &args[0],
                    size.checked_mul(count).ok_or(UbKind::OutOfBounds)?,
                    |_| false,
                )?;
                (bytes, args.get(3), if size == 0 { 0 } else { count.into() })
            }
            Printf | Fprintf | Sprintf | Snprintf | Vprintf | Vfprintf | Vsprintf | Vsnprintf => {
                let position = match function {
                    Printf | Vprintf => 0,
                    Snprintf | Vsnprintf => 2,
                    _ => 1,
                };
                let rest = &args[position + 1..];
                let arguments = if matches!(function, Vprintf | Vfprintf | Vsprintf | Vsnprintf) {
                    Arguments::List(&rest[0])
                } else {
                    Arguments::Operands(rest)
                };
                let format = self.c_string(&args[position], u64::MAX)?;
                let mut text = self.format(&format, arguments)?;
                let length = text.len() as i128;
                if matches!(function, Sprintf | Snprintf | Vsprintf | Vsnprintf) {
                    let room = if position == 2 { self.count(&args[1])? } else { u64::MAX };
                    text.truncate(usize::try_from(room.saturating_sub(1)).unwrap_or(usize::MAX));
                    text.extend((room > 0).then_some(0));
                    self.put_bytes(&args[0], 0, &std::mem::take(&mut text))?;
                    self.set_int(result, length);
                    return Ok(());
                }
                (text, args[..position].first(), length)
            }
        };
        let stream = stream.map_or(Ok(STDOUT), |stream| {
            let pointer = self.address(stream.reg, stream.width())?;
            Flow::Ok(if self.memory.object(pointer.prov()).is_some_and(|object| object.chosen) {
                0
            } else {
                pointer.bits
            })
        })?;
        self.output(stream, bytes)?;
        self.set_int(result, answer);
        Ok(())
    }
}
