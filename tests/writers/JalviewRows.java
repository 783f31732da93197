import jalview.datamodel.*;
import jalview.io.*;

/** Loads an annotation file over a FASTA file, and prints what each row is attached to and holds. */
public class JalviewRows {
    public static void main(String[] paths) throws Exception {
        AlignmentI alignment = new Alignment(new FastaFile(paths[0], DataSourceType.FILE).getSeqsAsArray());
        new AnnotationFile().readAnnotationFile(alignment, paths[1], DataSourceType.FILE);
        for (AlignmentAnnotation row : alignment.getAlignmentAnnotation()) {
            int owner = row.sequenceRef == null ? -1 : alignment.findIndex(row.sequenceRef);
            StringBuilder line = new StringBuilder("row\t" + owner + "\t" + row.label);
            for (Annotation cell : row.annotations == null ? new Annotation[0] : row.annotations) {
                line.append('\t');
                if (cell == null) continue;
                if (row.graph != AlignmentAnnotation.NO_GRAPH) line.append(cell.value);
                else line.append(cell.secondaryStructure == ' ' ? cell.displayCharacter : cell.secondaryStructure);
            }
            System.out.println(line);
        }
        System.exit(0);
    }
}
