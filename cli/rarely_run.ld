/* Linux maps a program in large pieces around each page that it touches. Keeping apart what a short
   `dsvm run` never touches saves it about a megabyte. A name that matches nothing does no harm. */

SECTIONS {
  .rodata.rarely_read : {
    *libdsvm_formula-*:*(.rodata .rodata.*)
    *libdsvm_math-*:*(.rodata .rodata.*)
    *libencoding_rs-*:*(.rodata .rodata.*)
    *libiced_x86-*:*(.rodata .rodata.*)
    *liblibm-*:*(.rodata .rodata.*)
    *libregalloc2-*:*(.rodata .rodata.*)
    *libserde_json-*:*(.rodata .rodata.*)
    *libunicode_width-*:*(.rodata .rodata.*)
    *libzmij-*:*(.rodata .rodata.*)
    *libdsvm_workbench-*:*(.rodata .rodata.*)
    *libhttp*-*:*(.rodata .rodata.*)
    *libhyper*-*:*(.rodata .rodata.*)
    *liblibsqlite3_sys-*:*(.rodata .rodata.*)
    *libtokio-*:*(.rodata .rodata.*)
    *libureq*-*:*(.rodata .rodata.*)
    *(.gcc_except_table .gcc_except_table.*)
  }
} INSERT AFTER .eh_frame;

SECTIONS {
  .text.rarely_run : {
    /* Formulas */
    *libcsv*-*:*(.text .text.*)
    *libdsvm_formula-*:*(.text .text.*)
    *libencoding_rs*-*:*(.text .text.*)
    *libserde_*-*:*(.text .text.*)
    *(.text.*4dsvm8formulas* .text.*dsvm_items* .text.*dsvm..formulas*)
    *(.text.*serde_json*)
    *libdsvm_items-*:*(.text .text.*)
    /* The workbench */
    *libaxum*-*:*(.text .text.*)
    *libbytes-*:*(.text .text.*)
    *libdsvm_workbench-*:*(.text .text.*)
    *libform_urlencoded-*:*(.text .text.*)
    *libfutures_*-*:*(.text .text.*)
    *libhashlink-*:*(.text .text.*)
    *libhttp*-*:*(.text .text.*)
    *libhyper*-*:*(.text .text.*)
    *liblayout-*:*(.text .text.*)
    *liblibsqlite3_sys-*:*(.text .text.*)
    *libmatchit-*:*(.text .text.*)
    *libmime-*:*(.text .text.*)
    *libmio-*:*(.text .text.*)
    *libpercent_encoding-*:*(.text .text.*)
    *librusqlite-*:*(.text .text.*)
    *libsimilar-*:*(.text .text.*)
    *libsocket2-*:*(.text .text.*)
    *libtokio-*:*(.text .text.*)
    *libtower*-*:*(.text .text.*)
    *libureq*-*:*(.text .text.*)
    *(.text.*4dsvm6follow* .text.*dsvm..follow* .text.*ureq* .text.*4dsvm5serve*)
    /* The JIT */
    *libdsvm_jit-*:*(.text .text.*)
    *libiced_x86-*:*(.text .text.*)
    *libregalloc2-*:*(.text .text.*)
    *libgimli-*:*(.text .text.*)
    *libobject-*:*(.text .text.*)
    /* Bytecode files and C */
    *liblibloading-*:*(.text .text.*)
    *libsha2-*:*(.text .text.*)
    *libtempfile-*:*(.text .text.*)
    *(.text.*13dsvm_compiler3aot* .text.*13dsvm_compiler6stored* .text.*4dsvm4ship*)
    *(.text.*13dsvm_compiler4host4read* .text.*dsvm_compiler..aot* .text.*4dsvm5build*)
    *(.text.*petgraph* .text.*postcard* .text.*serde_core*)
    /* Maths functions */
    *libdsvm_math-*:*(.text .text.*)
    *liblibm-*:*(.text .text.*)
    /* Messages and backtraces */
    *libclap_complete-*:*(.text .text.*)
    *libannotate_snippets-*:*(.text .text.*)
    *(.text.*9addr2line[0-9]* .text.*backtrace_rs* .text.*5gimli[0-9]* .text.*miniz_oxide[0-9]*)
    *(.text.*rustc_demangle[0-9]* .text.*4dsvm7timings* .text.*clap_builder5error*)
    *(.text.*clap_builder6output13help_template* .text.*clap_builder6output8textwrap*)
  }
} INSERT AFTER .plt;
