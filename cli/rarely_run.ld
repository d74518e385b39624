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
    /* Every run needs these, wherever the compiler has put them, so they come first and together. */
    *(.text.*4dsvm8instance* .text.*4dsvm7program6export* .text.*smallvec*extend* .text.*augment_args*)
    *(.text.*13splits_a_pair* .text.*10fit_stacks* .text.*10dying_next* .text.*drop_in_place*BTreeMap*Pc*)
    *(.text.*10ThreadInfo*)
    *rustlib*libgimli-*:*(.text.*5alloc*)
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
    *liblibsqlite3_sys-*:*sqlite3.o(.text .text.*)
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
    /* The heap and the services, which are linked as a script needs them */
    *(.text.*4dsvm4heap* .text.*4dsvm7machine6memory* .text.*4dsvm4host8function*)
    /* Parts of the standard library */
    *(.text.*11collections5btree* .text.*5slice4sort*)
    *(.text.*3sys7process* .text.*4sync4mpmc* .text.*4core3net*)
    *(.text.*3num7flt2dec* .text.*3num7dec2flt* .text.*3fmt5float*)
    *libmemchr-*:*(.text .text.*)
    /* Maths functions */
    *libdsvm_math-*:*(.text .text.*)
    *liblibm-*:*(.text .text.*)
    /* Messages and backtraces */
    *libclap_complete-*:*(.text .text.*)
    *libannotate_snippets-*:*(.text .text.*)
    *(.text.*9addr2line[0-9]* .text.*backtrace_rs* .text.*5gimli[0-9]* .text.*miniz_oxide[0-9]*)
    *(.text.*rustc_demangle[0-9]* .text.*4dsvm7timings* .text.*clap_builder5error*)
    *(.text.*5check7suggest* .text.*8bytecode11disassemble*)
    *(.text.*clap_builder6output13help_template* .text.*clap_builder6output8textwrap*)
  }
} INSERT AFTER .plt;
